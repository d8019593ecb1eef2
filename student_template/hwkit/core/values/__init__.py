"""Plain data, and the one comparison."""
