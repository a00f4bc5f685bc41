"""Golden sets: frozen, versioned questions."""
