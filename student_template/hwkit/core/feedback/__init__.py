"""From a trial to a verdict, and from a verdict to words. Every message about an answer is written here."""
