"""Forms. The page sends what was typed and chosen, as a draft, and only the server reads it."""
