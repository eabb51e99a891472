"""GraphRAG (Edge et al., 2024): facts from passages, their communities, reports, and two ways to search them."""
