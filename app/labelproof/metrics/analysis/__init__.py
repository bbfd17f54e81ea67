"""Where a score is lost: figures over a whole comparison, and charts that describe them."""
