"""A user's own files as a corpus. `load_corpus` is the way in; these modules are not public.

A path goes one way: to files (`locating`), to bytes and lines (`unpacking`), to rows (`formats`),
to columns (`layout`, `columns`), to pairs (`account`), and to splits (`splitting`).
`reading` takes those steps for one table, and `loading` for a whole corpus.
"""
