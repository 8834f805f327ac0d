"""Read and score sessions."""
