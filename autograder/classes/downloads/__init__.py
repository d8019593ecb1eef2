"""From a download to one hand-in a student. Each system has one reader, which `intake` lists."""
