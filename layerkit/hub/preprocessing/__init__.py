"""From strings and images to what a backbone takes."""
