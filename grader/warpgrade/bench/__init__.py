"""Times reference solutions beside their yardsticks and their peers."""
