"""Label Studio as a front end.

It holds the record of tasks and annotations. A sync reads what has changed there (`mirror`), then tells it which tasks
to offer (`steering`). Its webhook only rings the bell, since its annotators can read the header that would prove one.
"""
