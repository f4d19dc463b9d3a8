"""What a model is asked about a run, and how much of its answer counts. Nothing here sends."""
