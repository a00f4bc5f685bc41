"""A Parquet file as records."""

from collections.abc import Iterator

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.files import MAX_FILE_BYTES
from qa_pipeline.sources.json_records import Record


def read_parquet(data: bytes, *, source: str) -> Iterator[Record]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    row = size = 0
    try:
        for batch in pq.ParquetFile(pa.BufferReader(data)).iter_batches(batch_size=256):
            # A small file can repeat one long value without end, so count what is unpacked.
            if (size := size + batch.nbytes) > MAX_FILE_BYTES:
                raise QAPipelineError(
                    f"{source}: unpacks to more than {MAX_FILE_BYTES:,} bytes; split it"
                )
            for record in batch.to_pylist():
                row += 1
                yield f"row {row}", record
    except (pa.ArrowException, OSError, ValueError) as error:
        raise QAPipelineError(
            f"{source}: this Parquet file is damaged or cut off; write it again"
        ) from error
