"""What the pictures of all problems share."""
