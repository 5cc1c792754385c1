from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import logstore
from bench.inputs.simulator import Pod, Simulation, tuned_run
from logstore.formats.simulator.reader import Simulator, detect
from logstore.model import Block, Settings
from tests.support import dump

TABLES = [
    f"simulator_{name}"
    for name in ["runs", "events", "placements", "fragmentation", "allocation", "analysis", "failed_pods", "curves"]
]


def line(message):
    return f'time="2026-03-04T09:00:00Z" level=info msg="{message}\\n"\n'


def step(arrived, used, frag=100.0, percent="10.00"):
    return (
        line(f"[Report]; Frag amount: {frag:.2f}; Frag ratio: {percent}%; Q124 ratio: 5.00%; (origin)")
        + line("[Report]; Frag amount: 1.50; Frag ratio: 2.50%; (bellman)")
        + line(
            f"[Alloc]; Used nodes: 1; Used GPUs: 2; Used GPU Milli: {used}; Total GPUs: 10; "
            f"Arrived GPU Milli: {arrived}"
        )
    )


def rows(store, query):
    return store.sql(query).fetchall()


def test_a_run_has_the_settings_in_its_name(store, save, eventful):
    name = "log-cc_owslow_dr0.1_dpfragMultiPod_pe_tn0.9_ts43_if1.2_md0036.yaml-sc_BestFit400_FGD600_deshare_gsFGD-x_mdbe62.yaml.log"  # noqa: E501
    path = save(eventful.text, "a", name)
    store.ingest([path])
    run = store.sql("select * exclude (source_id, path, start_time, end_time) from simulator_runs")
    assert dict(zip(run.columns, run.fetchall()[0], strict=True)) == {
        "folder": str(path.parent),
        "name": name,
        "workload": "slow",
        "policy": "BestFit400_FGD600",
        "tuning_ratio": 0.9,
        "tuning_seed": 43,
        "inflation_ratio": 1.2,
        "deschedule_ratio": 0.1,
        "deschedule_policy": "fragMultiPod",
        "exports_snapshot": True,
        "dimension_extension": "share",
        "gpu_selection": "FGD-x",
        "cluster_hash": "0036",
        "scheduler_hash": "be62",
        "finished": True,
        "num_original_pods": 7,
        "num_unscheduled_pods": 3,
    }


def test_events_and_the_running_count_follow_the_cluster_through_every_phase(store, save, eventful):
    store.ingest([save(eventful.text)])
    assert {event for event, _, _ in eventful.history} == {"create", "failed", "delete", "skipped"}
    assert rows(store, "select event, pod, num_running_pods from simulator_events order by pos") == eventful.history
    assert rows(
        store, "select phase, tag, min(event_index), count(*) from simulator_events group by all order by 1"
    ) == [
        (1, "InitSchedule", 0, 11),
        (2, "ScheduleInflation", 0, 3),
        (4, "PostDeschedule", 0, 2),
        (5, "DescheduleInflation", 0, 3),
    ]


def test_placements_name_the_node_of_each_created_pod(store, save, eventful):
    store.ingest([save(eventful.text)])
    created = [(pod, "0000-node-0000") for event, pod, _ in eventful.history if event == "create"]
    assert rows(store, "select pod, node from simulator_placements order by pos") == created


def test_failed_pods_have_their_requests(store, save, eventful):
    store.ingest([save(eventful.text)])
    query = (
        "select pod, cpu_milli, num_gpus, gpu_milli, gpu_models from simulator_failed_pods where phase = 1 order by pos"
    )
    assert rows(store, query) == [
        ("ns/other", 4100, 8, 1000, None),
        ("ns/big", 18710, 8, 1000, "V100|A10"),
        ("ns/big-2", 18710, 8, 1000, "V100|A10"),
    ]


def test_an_analysis_has_a_row_for_each_resource_and_class(store, save, eventful):
    store.ingest([save(eventful.text)])
    query = "select name, percent, amount, total from simulator_analysis where tag = 'PostEviction' order by pos"
    figures = rows(store, query)
    assert len(figures) == 13
    assert figures[0] == ("milli_cpu", 8.3, 8000, 96000)
    assert figures[3] == ("milli_gpu", 25.0, 1000, 4000)
    assert figures[11] == ("idle_gpu_milli", 100.0, 3000, None)


def test_old_forms_and_nan_leave_columns_null(store, save):
    old = line("[Report] Frag amount: 47.86 (origin)")
    old += line("[Alloc]; Used nodes: 7; Used GPUs: 26; Used GPU Milli: 112; Total GPUs: 28")
    store.ingest([save(old + step(5, 4, percent="NaN") + step(5, 4, percent="+Inf"))])
    query = (
        "select step, frag_gpu_milli, frag_percent, q124_percent from simulator_fragmentation where method = 'origin'"
    )
    assert sorted(rows(store, query)) == [(0, 47.86, None, None), (1, 100.0, None, 5.0), (2, 100.0, float("inf"), 5.0)]
    query = "select used_nodes, used_gpus, used_gpu_milli, total_gpus, arrived_gpu_milli from simulator_allocation"
    assert rows(store, f"{query} where step < 2 order by step") == [(7, 26, 112, 28, None), (1, 2, 4, 10, 5)]


def test_a_curve_averages_the_steps_at_a_load_and_borrows_from_its_neighbours(store, save):
    # 150 and 250 of 10,000 both round to 2%. A later phase starts from 0 again and must not count.
    text = step(150, 100, 100) + step(250, 200, 300) + step(400, 400, 500) + step(800, 500, 700)
    store.ingest([save(text + line("== Cluster Analysis Results (InitSchedule) ==") + step(200, 9000))])
    query = "select arrived_percent, allocated_percent, frag_capacity_percent, interpolated from simulator_curves"
    assert sorted(rows(store, query)) == [
        (1, 1.5, 2.0, True),
        (2, 1.5, 2.0, False),
        (3, 2.33, 3.0, True),
        (4, 4.0, 5.0, False),
        (5, 4.0, 5.0, True),
        (7, 5.0, 7.0, True),
        (8, 5.0, 7.0, False),
        (9, 5.0, 7.0, True),
    ]


def test_a_damaged_line_is_a_reject_and_later_steps_stay_together(store, save):
    text = step(100, 100, 1) + step(200, 200, 2).replace("amount: 2.00", "amount: 2.\xff") + step(300, 300, 3)
    store.ingest([save(text.encode("latin-1"))])
    assert rows(store, "select contains(text, 'Frag amount: 2.\ufffd') from rejects") == [(True,)]
    query = """select frag_gpu_milli, used_gpu_milli from simulator_fragmentation join simulator_allocation
               using (source_id, step) where method = 'origin' order by step"""
    assert rows(store, query) == [(1.0, 100), (3.0, 300)]


def test_a_report_behind_a_damaged_head_is_a_reject(store, save):
    store.ingest([save(step(1, 1) + step(2, 2).replace(" level", "\N{NO-BREAK SPACE}level"))])
    assert rows(store, "select count(*) from rejects") == [(3,)]


def test_a_cut_run_is_unfinished_and_its_half_line_is_no_row(store, save):
    store.ingest([save((step(100, 100) + step(5678, 200))[: -len('8\\n"\n')])])
    assert rows(store, "select finished, num_unscheduled_pods from simulator_runs") == [(False, None)]
    assert rows(store, "select arrived_gpu_milli from simulator_allocation") == [(100,)]
    assert rows(store, "from rejects") == []


def test_a_run_that_scheduled_everything_has_no_unscheduled_pods(store, save):
    run = Simulation(1, 1)
    run.create(Pod("ns/a"))
    run.analyse("InitSchedule")
    run.finish(0)
    store.ingest([save(run.text + line("there are no more events"), name="renamed.txt")])
    assert rows(store, "select finished, num_unscheduled_pods, policy from simulator_runs") == [(True, 0, None)]


def test_times_are_in_utc(store, save):
    store.ingest([save(step(1, 1).replace("09:00:00Z", "17:00:00+08:00"))])
    assert rows(store, "select ts from simulator_allocation") == [(datetime(2026, 3, 4, 9),)]


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", "\r", 50),
        lambda text: "\ufeff" + text[text.index("time=") :],
        lambda text: text.replace("\n", " \n\n").rstrip(),
        lambda text: text.replace(
            ')\\n"\n', ')\\n"\nI0102 15:08:05.699734 123 trace.go:205] Trace[17]: x\nTrace[17]: END\n'
        ),
    ],
    ids=["crlf", "cr", "cr-then-lf", "bom", "blank-lines", "traces"],
)
def test_a_log_saved_another_way_gives_the_same_rows(store, save, eventful, resave):
    clean, other = save(eventful.text, "clean"), save(resave(eventful.text), "other")
    store.ingest([clean, other])
    for table in TABLES:
        columns = "columns(lambda c: c not in ('source_id', 'path', 'folder', 'pos'))"
        query = f"select {columns} from {table} where path = ? order by all"
        assert store.sql(query, [str(other)]).fetchall() == store.sql(query, [str(clean)]).fetchall() != []


@pytest.mark.parametrize("line_end", ["\n", "\r"])
def test_installments_and_small_blocks_do_not_show(store, save, eventful, tmp_path, line_end):
    data = eventful.text.replace("\n", line_end).encode()
    for end in (*range(1000, len(data), 4999), len(data)):
        store.ingest([save(data[:end])], block_bytes=700)
    with logstore.open(tmp_path / "at-once") as at_once:
        at_once.ingest([save(data)])
        assert dump(store, TABLES) == dump(at_once, TABLES)


@pytest.mark.parametrize(
    "text",
    [
        line("Starting containerd") * 50,
        line("[Report] sent to 3 recipients") + line("there are 4 unscheduled pods") + "Success!\n",
        'time="2026-03-04T09:00:00Z" level=warning msg="got \\" level=info msg=\\"[Alloc]; Used nodes: 1"\n',
    ],
)
def test_other_logrus_logs_are_not_claimed(text):
    assert detect(text.encode(), Settings()) is None


_SAMPLE = tuned_run(1, seed=1).text.encode()
_EDITS = st.tuples(
    st.integers(0, len(_SAMPLE)), st.integers(0, 60), st.sampled_from([b"", b"\n", b'"', b" ", b"\xff", b"9" * 40])
)


@settings(max_examples=150)
@given(st.lists(_EDITS, max_size=30), st.integers(1, len(_SAMPLE)))
def test_damage_never_raises_and_blocks_that_come_together_do_not_mix(edits, cut):
    data = bytearray(_SAMPLE)
    for start, length, replacement in edits:
        data[start : start + length] = replacement
    blocks = [Block(1, 0, bytes(data[:cut])), Block(2, 0, bytes(data[cut:]) + b"x")]
    together, apart = Simulator().extract(blocks), [Simulator().extract([block]) for block in blocks]
    assert list(together.stats) == [one.stats[0] for one in apart]
    for name, table in together.tables.items():
        table.validate(full=True)
        assert table.to_pylist() == [row for one in apart if name in one.tables for row in one.tables[name].to_pylist()]


def test_following_batches_does_not_wait_for_a_finished_run(store, save, eventful):
    store.ingest([save(eventful.text, "a"), save(eventful.text.replace("2026-", "2027-"), "b")])
    assert sum(map(len, store.batches("simulator_events", follow=True, timeout=0))) == 2 * len(eventful.history)
