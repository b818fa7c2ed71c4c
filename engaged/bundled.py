"""Where the files that ship with the package lie."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel holds these folders inside the package; a checkout holds them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent

CONFIGS = _ROOT / "configs"
MODELS = _ROOT / "models"
DEMO_SESSION = _PACKAGE / "sessions" / "demo.mcap"
