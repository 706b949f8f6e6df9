"""Changes to the inputs that are learned inside each fold, before the hidden layer."""
