"""What people think of each topic: their ratings, and the tone of what they wrote."""
