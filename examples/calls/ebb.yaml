stores:
  calls:
    clients:
      shop: {keep_responses: 2h, keep_ids: 1d}
