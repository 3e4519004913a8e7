"""Tasks that an organizer's own scoring program scores, in the convention of Codabench."""
