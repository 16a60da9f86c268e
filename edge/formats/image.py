"""Image files, upright and in RGB."""

import base64
import io
from pathlib import Path

from PIL import ExifTags, Image, ImageOps

from edge.errors import UserError

SUFFIXES = {".bmp", ".jpeg", ".jpg", ".png", ".ppm", ".tif", ".tiff", ".webp"}


def read_image(path: Path) -> Image.Image:
    try:
        with Image.open(path) as opened:
            opened.load()
            # Only where it has to, since that copies the picture.
            image = (
                ImageOps.exif_transpose(opened) if ExifTags.Base.Orientation in opened.getexif() else opened
            )
            if image.mode.startswith("I"):  # Pillow would clip 16 bits to white
                return image.point(lambda level: level / 256).convert("RGB")
            return image if image.mode == "RGB" else image.convert("RGB")
    except FileNotFoundError:
        raise UserError(f"{path} does not exist; check the path") from None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise UserError(f"{path} cannot be read as an image ({error}); save it as PNG or JPEG") from None


def jpeg_text(image: Image.Image, quality: int) -> str:
    image.save(file := io.BytesIO(), "JPEG", quality=quality)
    return base64.b64encode(file.getvalue()).decode()


def image_of(jpeg: str) -> Image.Image:
    return Image.open(io.BytesIO(base64.b64decode(jpeg))).convert("RGB")


def images_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES)
