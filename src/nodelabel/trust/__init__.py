"""How far predictions can be trusted, judged by labels that were held out from the model."""
