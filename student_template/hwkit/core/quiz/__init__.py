"""Makes multiple-choice items about a right answer, and proves each key by running.

items        what an item is
listing      an answer as a paper prints it
changes      the edits of the one mutator that a person could have made
tracing      runs an answer, and notes what each expression came to
arguments    describes a traced call
subject      one right answer, and the runs of its changes
failures     what a change does to one call, in words
shapes, values, consequences, symptoms      the four kinds
making       chooses among those
"""
