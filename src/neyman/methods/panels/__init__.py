"""Fixed effects: absorbing them, finding them among the controls, and what they imply for rows and errors."""
