"""Where a person is identified. No other code decides whether two names or ids mean the same student.

person     a name with its ids
names      how alike two spellings of a name are
matching   finds the people of a download in a class list
seating    gives each student one hand-in, by those matches and their group
ids        finds whom an id means that an instructor typed
joining    follows a student from one assignment to the next, and from one run to the next
"""
