"""The same tasks on dask.distributed. Nothing else imports it, and this package is imported only when used.

Large results stay on the shelf of the worker that made them, where they can spill and be read by ranges of
rows. dask's own store would move and spill each of them whole, outside our budget. So dask carries only the
tasks and their small summaries, and we keep the lineage from which a lost worker's parts are made again.
"""
