"""The page that explains a search and its winner."""
