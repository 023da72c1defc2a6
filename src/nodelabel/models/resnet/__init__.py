"""The residual network: its passes, and its training."""
