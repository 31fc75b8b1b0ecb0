archive:
  url: ./archive
stores:
  messages:
    keep_async: 1d
    keep_log: 3d
    keep_history: 7d
    keep_duplicates: 7d
    search:
      customer: "attributes->>'customer'"
