stores:
  stage:
    model: stage.yaml
    cleanup: 7d
