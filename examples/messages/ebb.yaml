archive:
  url: ./archive
stores:
  messages:
    keep_async: 1d
    keep_history: 30d
    search:
      customer: "attributes->>'customer'"
