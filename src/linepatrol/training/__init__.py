"""Detector training: recipes, batches, losses and the training loop. Needs the `train` extra."""
