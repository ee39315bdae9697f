"""What users write, and its reading into blueprints. This layer imports no other."""
