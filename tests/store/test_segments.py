import pyarrow as pa
import pyarrow.parquet as pq

from logstore.store.segments import SegmentWriter, read_segment


def test_only_columns_that_repeat_get_a_dictionary_however_long_their_values(tmp_path):
    numbers = range(5000)
    rows = pa.table(
        {
            "source_id": [1] * len(numbers),
            "agent": [f"{'Mozilla ' * 15}{n % 40}" for n in numbers],
            "url": [f"/{n}" for n in numbers],
            "tags": [[f"tag-{n % 3}"] for n in numbers],
        }
    )
    writer = SegmentWriter(tmp_path, "_requests", provisional=False)
    writer.add(rows)
    path = tmp_path / writer.close().name
    group = pq.read_metadata(path).row_group(0)
    assert [group.column(index).has_dictionary_page for index in range(4)] == [False, True, False, True]
    assert pa.concat_tables(read_segment(path)).to_pylist() == rows.to_pylist()
