"""Saving over a file does what `open` would, and a failure leaves the old file whole."""

import errno
import os
import shutil
import signal
import stat
import struct
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import numpy as np
import pytest

import boostcore
from boostcore.callback import TrainingCheckPoint
from boostcore.common.files import write_atomically
from boostcore.interop import to_xgboost
from tests.safety.children import DiedError, capped, in_child

if sys.platform != "linux":
    pytest.skip("forks, and uses Linux's permissions", allow_module_level=True)

OLD = b"old " * 1000
LONGER, SHORTER = b"longer " * 2000, b"short"
IS_ROOT = os.geteuid() == 0
USER, COLLEAGUE, TEAM = 61001, 61002, 61003

needs_root = pytest.mark.skipif(not IS_ROOT, reason="only root can give a file away")
any_size = pytest.mark.parametrize("data", [LONGER, SHORTER], ids=["longer", "shorter"])


@pytest.fixture
def path():
    """An ordinary user's file. Only their owner can enter pytest's own folders."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        path.write_bytes(OLD)
        path.chmod(0o644)
        if IS_ROOT:
            os.chown(folder, USER, USER)
            os.chown(path, USER, USER)
        yield path


def as_user(function):
    """Call a function without root's rights, and return the number of its error, if any."""

    def call():
        if IS_ROOT:
            os.setgroups([TEAM])
            os.setgid(USER)
            os.setuid(USER)
        try:
            function()
        except OSError as error:
            return error.errno

    return in_child(call)


def identity(path):
    found = path.stat()
    attributes = {key: os.getxattr(path, key) for key in os.listxattr(path)}
    return found.st_uid, found.st_gid, found.st_mode, found.st_nlink, attributes


def check_save(path, data, is_atomic, run=as_user):
    """An atomic save never changes the bytes under someone who has the old file open."""
    before, names = identity(path), set(path.parent.iterdir())
    with path.open("rb") as reader:
        assert run(lambda: write_atomically(data, path)) is None
        assert reader.read() == (OLD if is_atomic else data)
    assert path.read_bytes() == data
    assert identity(path) == before
    assert set(path.parent.iterdir()) == names


def failing(error):
    def fail(*arguments, **options):
        raise error

    return fail


@pytest.mark.parametrize("mode", [0o600, 0o644, 0o666, 0o750])
def test_ones_own_file_is_replaced_atomically_with_its_mode(path, mode):
    path.chmod(mode)
    check_save(path, LONGER, is_atomic=True)


def test_a_new_file_has_the_mode_that_open_gives(tmp_path):
    (tmp_path / "plain").write_bytes(OLD)
    write_atomically(OLD, tmp_path / "ours")
    assert identity(tmp_path / "ours") == identity(tmp_path / "plain")


@needs_root
@pytest.mark.parametrize("mode", [0o640, 0o444])
def test_root_leaves_a_file_with_its_owner_and_group(path, mode):
    os.chown(path, COLLEAGUE, TEAM)
    path.chmod(mode)
    check_save(path, LONGER, is_atomic=True, run=in_child)


@needs_root
@pytest.mark.parametrize("folder_mode", [0o777, 0o1777], ids=["open", "sticky"])
@pytest.mark.parametrize("owner", [USER, COLLEAGUE])
def test_a_teams_file_keeps_its_owner_and_group(path, owner, folder_mode):
    os.chown(path.parent, COLLEAGUE, TEAM)
    path.parent.chmod(folder_mode)
    os.chown(path, owner, TEAM)
    path.chmod(0o660)
    check_save(path, LONGER, is_atomic=owner == USER)


@pytest.mark.parametrize(
    "owner", [USER, pytest.param(COLLEAGUE, marks=needs_root)], ids=["read-only", "another's"]
)
def test_a_file_that_open_refuses_is_refused(path, owner):
    if owner == USER:
        path.chmod(0o444)
    else:
        os.chown(path, owner, owner)
    assert as_user(lambda: path.open("wb")) == errno.EACCES
    assert as_user(lambda: write_atomically(LONGER, path)) == errno.EACCES
    assert path.read_bytes() == OLD
    assert list(path.parent.iterdir()) == [path]


@any_size
def test_every_hard_link_gets_the_new_bytes(path, data):
    path.with_name("link").hardlink_to(path)
    check_save(path, data, is_atomic=False)
    assert path.with_name("link").read_bytes() == data


@any_size
def test_a_writable_file_in_a_read_only_folder(path, data):
    path.parent.chmod(0o555)
    check_save(path, data, is_atomic=False)
    assert as_user(lambda: write_atomically(data, path.with_name("new"))) == errno.EACCES


def test_a_file_that_cannot_be_read_in_a_read_only_folder(path):
    path.chmod(0o200)
    path.parent.chmod(0o555)
    assert as_user(lambda: write_atomically(SHORTER, path)) is None
    path.chmod(0o600)
    assert path.read_bytes() == SHORTER


def test_a_file_that_is_mounted_as_in_a_container(path):
    private = ["unshare", "--mount", *([] if IS_ROOT else ["--map-root-user"])]
    mounted = path.with_name("mounted")
    mounted.touch()
    mount = ["mount", "--bind", path, mounted]
    if not shutil.which("unshare") or subprocess.call([*private, *mount]):
        pytest.skip("this user cannot mount")
    program = (
        "import subprocess, sys; from boostcore.common.files import write_atomically\n"
        "subprocess.check_call(sys.argv[1:]); write_atomically(b'new', sys.argv[-1])"
    )
    root = Path(boostcore.__path__[0]).parent
    subprocess.check_call([*private, sys.executable, "-c", program, *mount], cwd=root)
    assert path.read_bytes() == b"new"
    assert set(path.parent.iterdir()) == {path, mounted}


@pytest.mark.parametrize("code", [errno.EPERM, errno.ENOTSUP, errno.ENOSYS])
@pytest.mark.parametrize(("mode", "is_atomic"), [(0o644, True), (0o600, True), (0o666, False)])
def test_a_file_system_that_refuses_chmod_and_chown(path, code, mode, is_atomic, monkeypatch):
    path.chmod(mode)

    def run(save):
        def refused():
            os.umask(0o022)
            for name in ("chmod", "chown"):
                monkeypatch.setattr(os, name, failing(OSError(code, "Refused")))
            save()

        return as_user(refused)

    check_save(path, LONGER, is_atomic, run)


def test_a_file_system_that_cannot_rename_or_sync(path, monkeypatch):
    for name in ("replace", "fsync"):
        monkeypatch.setattr(os, name, failing(OSError(errno.ENOSYS, "Not implemented")))
    check_save(path, LONGER, is_atomic=False)
    write_atomically(SHORTER, path.with_name("new"))
    assert path.with_name("new").read_bytes() == SHORTER


@pytest.mark.parametrize("holder", ["file", "folder"])
def test_an_access_list_is_kept_and_none_is_gained(path, holder):
    # Entries are a tag, permissions and an id: the owner, a colleague, the group, the mask, others.
    entries = [(1, 6, -1), (2, 4, COLLEAGUE), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
    access = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr(path, "user.origin", b"nightly job")
        if holder == "file":
            os.setxattr(path, "system.posix_acl_access", access)
        else:
            os.setxattr(path.parent, "system.posix_acl_default", access)
    except OSError:
        pytest.skip("this file system has no access lists")
    check_save(path, LONGER, is_atomic=True)


def test_the_holder_of_a_descriptor_gets_the_bytes(path):
    with path.open("rb") as file:
        write_atomically(SHORTER, f"/dev/fd/{file.fileno()}")
        assert file.read() == SHORTER


@pytest.mark.parametrize("name", ["absent/", "model/", "loop", "x" * 300, ""])
def test_a_bad_path_raises_what_open_raises(path, name, monkeypatch):
    monkeypatch.chdir(path.parent)
    os.symlink("loop", "loop")
    with pytest.raises(OSError) as expected:
        open(name, "wb").close()
    with pytest.raises(OSError) as caught:
        write_atomically(LONGER, name)
    assert (caught.value.errno, caught.value.filename) == (expected.value.errno, name)
    assert sorted(os.listdir()) == ["loop", "model"]


@any_size
@pytest.mark.parametrize("error", [OSError(errno.EIO, "I/O error"), KeyboardInterrupt()])
def test_a_failure_while_overwriting_restores_the_old_bytes(path, data, error, monkeypatch):
    path.with_name("link").hardlink_to(path)
    monkeypatch.setattr(os, "fsync", failing(error))
    with pytest.raises(type(error)):
        write_atomically(data, path)
    assert path.read_bytes() == OLD


@pytest.mark.parametrize("room", [len(OLD) // 2, len(OLD) + 100])
def test_a_full_disk_while_overwriting_harms_no_old_byte(path, room):
    path.with_name("link").hardlink_to(path)

    def save(handler):
        signal.signal(signal.SIGXFSZ, handler)
        with capped("RLIMIT_CORE", 0), capped("RLIMIT_FSIZE", room):
            try:
                write_atomically(LONGER, path)
            except OSError as error:
                return error.errno

    assert in_child(lambda: save(signal.SIG_IGN)) == errno.EFBIG
    assert path.read_bytes() == OLD
    with pytest.raises(DiedError):
        in_child(lambda: save(signal.SIG_DFL))
    assert path.read_bytes().startswith(OLD)


def in_pieces(write):
    for start in range(0, len(LONGER), 3000):
        write(memoryview(LONGER)[start : start + 3000])


@pytest.mark.parametrize("refusal", [None, "rename", "thread"])
def test_pieces_make_the_whole_file(path, refusal, monkeypatch):
    if refusal == "rename":
        monkeypatch.setattr(os, "replace", failing(OSError(errno.EBUSY, "Busy")))
    if refusal == "thread":
        monkeypatch.setattr(threading.Thread, "start", failing(RuntimeError("can't start")))
    write_atomically(in_pieces, path)
    assert path.read_bytes() == LONGER


def test_the_last_piece_is_synced_before_the_file_takes_its_name(path, monkeypatch):
    seen = []
    monkeypatch.setattr(
        os, "fsync", lambda it: seen.append((os.stat(it).st_size, path.read_bytes()))
    )
    write_atomically(in_pieces, path)
    assert (len(LONGER), OLD) in seen


@pytest.mark.parametrize("is_linked", [False, True])
@pytest.mark.parametrize("error", [ValueError(), KeyboardInterrupt()])
def test_a_failure_between_pieces_leaves_the_old_file_and_no_thread(path, is_linked, error):
    if is_linked:
        path.with_name("link").hardlink_to(path)
    names, threads = set(path.parent.iterdir()), set(threading.enumerate())

    def broken(write):
        in_pieces(write)
        raise error

    with pytest.raises(type(error)):
        write_atomically(broken, path)
    assert path.read_bytes() == OLD
    assert set(path.parent.iterdir()) == names
    assert set(threading.enumerate()) <= threads


def test_an_error_that_only_an_early_sync_sees_fails_the_save(path, monkeypatch):
    has_failed = threading.Event()

    def fail_once(descriptor):
        if not has_failed.is_set():
            has_failed.set()
            raise OSError(errno.EIO, "I/O error")

    def slow(write):
        in_pieces(write)
        assert has_failed.wait(60)

    monkeypatch.setattr(os, "fsync", fail_once)
    with pytest.raises(OSError, match="I/O error"):
        write_atomically(slow, path)
    assert path.read_bytes() == OLD


def test_models_exports_and_checkpoints_are_all_written_in_this_way(tmp_path):
    names = ["own", "export.json", "model.checkpoint", "model_1.boostcore"]
    (tmp_path / "links").mkdir()
    for name in names:
        (tmp_path / name).touch(0o600)
        (tmp_path / "links" / name).hardlink_to(tmp_path / name)
    rows = boostcore.Dataset(np.arange(20.0)[:, None], np.arange(20.0))
    model = boostcore.train({}, rows, 1, callbacks=[TrainingCheckPoint(tmp_path, resume=False)])
    model.save(tmp_path / "own")
    to_xgboost(model, tmp_path / "export.json")
    for name in names:
        assert (tmp_path / "links" / name).read_bytes() == (tmp_path / name).read_bytes() != b""
        assert stat.S_IMODE((tmp_path / name).stat().st_mode) == 0o600
