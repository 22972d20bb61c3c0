"""Jobs and drafts of the core, from plain data."""

from videoanydoor_core.job import Job, Staging
from videoanydoor_core.media.clips import ArrayClip
from videoanydoor_core.media.writers import to_arrays
from videoanydoor_core.motion.document import validate_motion
from videoanydoor_core.pipeline import render
from videoanydoor_core.render.crop import CropSpec
from videoanydoor_core.render.region import Region
from videoanydoor_core.scene.asset import Asset
from videoanydoor_core.scene.settings import PLAIN, PaintScope

from .scenes import document


def job_of(frames, pictures, *objects, staging=None):
    """With no light, blur or grain unless `staging` asks. `frames` are an array or a clip."""
    clip = frames if hasattr(frames, "frames") else ArrayClip(frames)
    references = tuple(Asset.from_picture(picture) for picture in pictures)
    return Job(clip, references, validate_motion(document(*objects, size=clip.size)), staging or Staging(PLAIN))


def shot_of(frames, pictures, *objects, staging=None):
    return render(job_of(frames, pictures, *objects, staging=staging))


def draft_of(draft):
    """Pixels and masks."""
    return to_arrays(draft.clip, draft.frames())


def region_of(draft, spec=None, **scope):
    return Region.around(draft, spec or CropSpec(), PaintScope(**scope))
