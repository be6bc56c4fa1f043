"""From text to hits, beside the stores that an agent's developer would otherwise pick."""
