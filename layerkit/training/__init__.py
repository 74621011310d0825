"""`compile`, `fit`, `evaluate` and `predict`. Models get them from `trainer.Trainer`."""
