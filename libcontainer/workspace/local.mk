# Sandboxes that last.
