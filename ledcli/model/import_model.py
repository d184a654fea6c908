"""Converting one of the paper's authors' checkpoints."""

from pathlib import Path

from ledcli.files import PathLike, ensure_free
from ledcli.model.authors import read_authors_checkpoint
from ledcli.model.checkpoint import save_checkpoint


def import_model(source: PathLike, output: PathLike | None = None, *, overwrite: bool = False) -> Path:
    """Write `source` as a led model, by default beside it. The authors' licence still applies."""
    source = Path(source)
    checkpoint = read_authors_checkpoint(source)
    target = Path(output) if output else source.with_suffix(".safetensors")
    save_checkpoint(checkpoint, ensure_free(target, overwrite, inputs=[source]))
    return target
