"""Damaged snapshots and claims, under the rules of NFS's locks."""

import json
import os
import shutil
from pathlib import Path

import pytest

import neyman
from neyman.inputs import snapshot
from neyman.runtime import reconcile, record, snapshots

pytestmark = pytest.mark.usefixtures("own_home", "nfs_locks")


def files_of(run_id):
    listing = snapshots.claimed(run_id)
    return listing, listing.with_name(json.loads(listing.read_bytes())["columns"][0]["part"])


def verdict(run_id):
    return neyman.rerun(run_id, inline=True).diagnostics["rerun"]


@pytest.mark.parametrize("which", [0, 1], ids=["listing", "part"])
def test_a_damaged_snapshot_is_refused_until_a_run_that_shares_it_repairs_it(confounded, quick, damage, which):
    first = quick(confounded()).run_id
    damage(files_of(first)[which])
    with pytest.raises(neyman.InputError, match="is damaged or incomplete. Rerun with `--data`"):
        verdict(first)
    snapshots.sweep(now=True)
    quick(confounded())
    assert verdict(first) == "identical"


def test_one_flipped_bit_in_a_part_is_noticed_and_repaired(confounded, quick):
    first = quick(confounded()).run_id
    part = files_of(first)[1]
    content = bytearray(part.read_bytes())
    content[len(content) // 2] ^= 1
    part.write_bytes(content)
    with pytest.raises(neyman.InputError, match="damaged"):
        verdict(first)
    quick(confounded())
    assert verdict(first) == "identical"


def test_no_flipped_bit_in_a_claim_or_a_listing_loses_a_file(confounded, quick, own_home):
    run_id = quick(confounded()[:200], snapshot_days=1).run_id
    listing, part = files_of(run_id)
    for path in (listing, own_home / "runs" / run_id / snapshots.COPY):
        sound = path.read_bytes()
        for position in range(0, len(sound), 3):
            path.write_bytes(sound[:position] + bytes([sound[position] ^ 1]) + sound[position + 1 :])
            snapshots.sweep(now=True)
            assert listing.exists() and part.exists() and snapshots.claimed(run_id) == listing
        path.write_bytes(sound)


def test_a_damaged_claim_is_restored_and_does_not_stop_the_sweep(confounded, quick, cli, own_home, damage):
    kept, other = quick(confounded()).run_id, quick(confounded(seed=1)).run_id
    unwanted = files_of(other)
    damage(own_home / "snapshots/claims" / kept)
    assert cli("delete", other)[0] == 0 and not any(path.exists() for path in unwanted)
    damage(own_home / "runs" / kept / snapshots.COPY)
    snapshots.sweep(now=True)
    assert verdict(kept) == "identical"


def test_nothing_is_swept_while_a_runs_needs_are_unknown(confounded, quick, cli, own_home):
    run_id = quick(confounded()).run_id
    files = files_of(run_id)
    for path in (own_home / "snapshots/claims" / run_id, own_home / "runs" / run_id / snapshots.COPY):
        path.write_bytes(b"")
    assert f"neyman delete {run_id}" in cli("delete", "--older-than", 9)[2]
    assert all(path.exists() for path in files)
    cli("delete", run_id)
    assert not any(path.exists() for path in files)


def test_a_damaged_listing_of_the_first_release_keeps_its_parts(own_home, damage):
    shutil.copytree(Path(__file__).parents[1] / "stored/format_1/home", own_home)
    claim = min((own_home / "snapshots/claims").glob("[!.]*"))
    listing, part = files_of(claim.name)
    assert snapshot.as_table(listing).num_rows
    parts = set(part.parent.glob("*.arrow"))
    damage(listing)
    snapshots.sweep(now=True)
    assert set(part.parent.glob("*.arrow")) == parts


def test_the_sweep_leaves_what_nfs_keeps_for_an_open_file(own_home):
    with snapshots.in_use():
        for name in (".nfs000001", ".draft"):
            (own_home / "snapshots" / name).touch()
    snapshots.sweep(now=True)
    assert [path.name for path in (own_home / "snapshots").iterdir() if path.is_file()] == [".nfs000001"]


def test_only_a_run_that_holds_no_lock_is_marked_as_crashed(confounded, quick):
    saved = record.read(quick(confounded()).run_id)
    saved.status = "running"
    saved.save()
    with reconcile.marked(saved.run_id, orchestrated=False):
        reconcile.tidy(orchestrated=False)
        assert record.read(saved.run_id).status == "running"
    reconcile.tidy(orchestrated=False)
    assert record.read(saved.run_id).status == "crashed"


def test_a_run_survives_the_loss_of_its_mark(confounded, quick, own_home):
    result = quick(confounded(), progress=lambda *_: shutil.rmtree(own_home / "active", ignore_errors=True))
    assert record.read(result.run_id).status == "finished" and not (own_home / "active").exists()


def test_a_home_without_locks_works_and_spares_what_another_host_may_claim(confounded, quick, cli, no_locks):
    run_id = quick(confounded()).run_id
    young, old = files_of(run_id)
    assert cli("export", run_id, "--out", young.parents[2])[0] == 0 and run_id in cli("runs", "--json")[1]
    os.utime(old, (0, 0))
    assert cli("delete", run_id)[0] == 0
    assert young.exists() and not old.exists()
