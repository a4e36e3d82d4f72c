"""The back ends. Each is imported only when it is chosen, and none knows another."""
