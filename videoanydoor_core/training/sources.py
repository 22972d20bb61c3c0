"""The data that a run is given, as sources of examples."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from pathlib import Path

from ..analysis.light import LightEstimator
from ..diffusion.unet_refiner import crop_spec_for, scope_for
from ..errors import InputError
from ..synthetic.folder import clip_folders
from .examples import ComposedExamples, ExampleSource, Target
from .footage import FootageExamples
from .samples import sample_files
from .settings import Kind, TrainingSettings
from .stills import Stills, picture_files
from .traced import TracedExamples


@dataclass(frozen=True)
class Data:
    samples: tuple[Path, ...] = ()  # folders from `prepare`
    scenes: Path | None = None
    objects: Path | None = None
    traced: tuple[Path, ...] = ()  # folders from `trace`

    def gather(self, settings: TrainingSettings) -> Corpus:
        if (self.scenes is None) != (self.objects is None):
            raise InputError("Composed examples need both --scenes and --objects.")
        files: dict[Kind, list[Path]] = {
            "video": [],
            "still": [],
            "traced": [each / "scene.json" for each in clip_folders(self.traced)],
        }
        for folder in self.samples:
            videos, pictures = sample_files(folder, "video"), sample_files(folder, "still")
            if not videos and not pictures:
                raise InputError(f"There are no samples in {folder}. They come from `videoanydoor prepare`.")
            files["video"] += videos
            files["still"] += pictures
        stills = None
        if self.scenes and self.objects:
            scenes, objects = picture_files(self.scenes), picture_files(self.objects)
            stills = Stills(tuple(scenes), tuple(objects), settings.architecture.window_size * 5 // 2)
            files["composed"] = scenes + objects
        wanted = [kind for kind, share in settings.mix.items() if share]
        if not any(files.get(kind) for kind in wanted):
            raise InputError(
                f"These settings train on {' and '.join(wanted)} examples, and there are none. "
                "Give --traced for traced ones, --samples for video and still ones, "
                "or --scenes and --objects for composed ones."
            )
        return Corpus(settings, {kind: found for kind, found in files.items() if found and kind in wanted}, stills)


@dataclass(frozen=True)
class Corpus:
    settings: TrainingSettings
    files: dict[Kind, list[Path]]
    stills: Stills | None

    @property
    def fingerprint(self) -> dict[str, str]:
        """Examples are drawn by number, so a run resumes exactly only on the same files."""
        listings = {kind: str([(path.name, path.stat().st_size) for path in self.files[kind]]) for kind in self.files}
        return {kind: hashlib.sha256(listing.encode()).hexdigest() for kind, listing in listings.items()}

    def sources(self, estimate_light: LightEstimator) -> dict[Kind, ExampleSource]:
        architecture = self.settings.architecture
        target = Target(crop_spec_for(architecture), scope_for(architecture), estimate_light)
        sources: dict[Kind, ExampleSource] = {}
        for kind, files in self.files.items():
            if kind == "composed" and self.stills:
                sources[kind] = ComposedExamples(self.stills, target)
            elif kind == "traced":
                sources[kind] = TracedExamples([file.parent for file in files], self.stills, target)
            else:
                sources[kind] = FootageExamples(files, kind == "still", self.settings.guides, target)
        return sources
