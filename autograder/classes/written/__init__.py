"""The written answers of a class: finding them, showing them and marking them."""
