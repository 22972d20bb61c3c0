from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import folder_paths
from comfy_api.latest import io, ui

from ..videoanydoor_core.errors import InputError
from ..videoanydoor_core.tracks.options import (
    HELP,
    LAYOUTS,
    MOTION_POINTS,
    OUTPUT_FORMATS,
    POSE_PARTS,
    TIMINGS,
    UNITS,
    ReadOptions,
)
from .convert import to_clip
from .sockets import CATEGORY, Motion, References, video_input

if TYPE_CHECKING:
    from ..videoanydoor_core.tracks.model import Tracks
    from ..videoanydoor_core.tracks.recognise import Found

NO_FILE = "none"
ALL_SUBJECTS = -1
AUTOMATIC_FRAME = -1
MAX_SIDE = 16384
MAX_OFFSET = 1_000_000
ADVANCED: dict[str, Any] = {"optional": True, "advanced": True}

PoseKeypoints = io.Custom("POSE_KEYPOINT")
FaceLandmarks = io.Custom("FACE_LANDMARKS")


def _subject_input() -> io.Input:
    tooltip = f"{HELP['subject']} {ALL_SUBJECTS} keeps them all."
    return io.Int.Input("subject", default=ALL_SUBJECTS, min=ALL_SUBJECTS, optional=True, tooltip=tooltip)


class ImportTracks(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        names, _ = folder_paths.recursive_search(folder_paths.get_input_directory())
        media = set(folder_paths.filter_files_content_types(names, ["image", "video", "audio"]))
        files = sorted(Path(name).as_posix() for name in names if name not in media)
        side = "of the frame that the tracks were made on. 0: what the file says, or else the clip's."
        return io.Schema(
            node_id="VideoAnydoorImportTracks",
            display_name="Import Tracks",
            category=CATEGORY,
            description="Motion from After Effects, Nuke, Mocha, KJNodes, CoTracker, OpenPose, boxes or CSV, fitted "
            "to the clip. Give one of `tracks`, `file` and `text`; the format is recognised from the content.",
            has_intermediate_output=True,  # its summary is sent again on a cached run
            inputs=[
                video_input("The clip whose length and size the tracks are fitted to."),
                io.MultiType.Input(
                    "tracks",
                    [io.Tracks, io.BoundingBox, PoseKeypoints, FaceLandmarks],
                    optional=True,
                    tooltip="Tracks, detected boxes, pose key points or face landmarks from another node.",
                ),
                io.Combo.Input("file", [NO_FILE, *files], optional=True, tooltip="A file in the input folder."),
                io.String.Input(
                    "text",
                    multiline=True,
                    default="",
                    optional=True,
                    tooltip="Paste key frames, a Nuke node or CSV, or wire in a string such as KJNodes' coord_str.",
                ),
                io.Combo.Input("timing", list(TIMINGS), optional=True, tooltip=HELP["timing"]),
                io.Int.Input("source_width", default=0, min=0, max=MAX_SIDE, optional=True, tooltip=f"Width {side}"),
                io.Int.Input("source_height", default=0, min=0, max=MAX_SIDE, optional=True, tooltip=f"Height {side}"),
                io.Int.Input(
                    "object_size",
                    default=0,
                    min=0,
                    max=MAX_SIDE,
                    optional=True,
                    tooltip="The side of the object's box, in the clip's pixels, for points and layers. 0: around "
                    "the points, or for one point a quarter of the frame's shorter side.",
                ),
                io.Boolean.Input(
                    "bend",
                    default=True,
                    optional=True,
                    tooltip="Points also bend the object, as pins. Off, they only move, scale and turn it.",
                ),
                _subject_input(),
                io.String.Input("select", default="", tooltip=HELP["select"], **ADVANCED),
                io.Int.Input("delay", default=0, min=-MAX_OFFSET, max=MAX_OFFSET, tooltip=HELP["delay"], **ADVANCED),
                io.Int.Input(
                    "first_frame",
                    default=AUTOMATIC_FRAME,
                    min=-MAX_OFFSET,
                    max=100 * MAX_OFFSET,
                    tooltip=f"{HELP['first_frame']} {AUTOMATIC_FRAME} is that default.",
                    **ADVANCED,
                ),
                io.Combo.Input("layout", list(LAYOUTS), tooltip=HELP["layout"], **ADVANCED),
                io.Combo.Input("units", list(UNITS), tooltip=HELP["units"], **ADVANCED),
                io.Boolean.Input("y_up", default=False, tooltip=HELP["y_up"], **ADVANCED),
                io.Combo.Input("pose_part", list(POSE_PARTS), tooltip=HELP["pose_part"], **ADVANCED),
                io.Float.Input(
                    "min_confidence", default=0, min=0, max=1, step=0.05, tooltip=HELP["min_confidence"], **ADVANCED
                ),
            ],
            outputs=[
                Motion.Output("motion"),
                io.Tracks.Output("tracks", tooltip="The same points on the clip's frames, for Wan-Move's nodes."),
            ],
        )

    @classmethod
    def validate_inputs(cls, file: str | None = NO_FILE) -> bool | str:
        """In place of the host's check against the list, which goes by suffix: formats are told by their content."""
        try:
            return file in (None, NO_FILE) or bool(_input_path(file))
        except InputError as error:
            return str(error)

    @classmethod
    def fingerprint_inputs(cls, file: str | None = NO_FILE, **_: Any) -> Any:
        """Run again when the file is saved again."""
        from ..videoanydoor_core.tracks.load import with_partner

        if file in (None, NO_FILE):
            return ""
        return [(path.stat().st_mtime_ns, path.stat().st_size) for path in with_partner(_input_path(file)) if path]

    @classmethod
    def execute(
        cls,
        video: Any,
        tracks: Any = None,
        file: str = NO_FILE,
        text: str | list[str] = "",
        timing: str = "auto",
        source_width: int = 0,
        source_height: int = 0,
        object_size: int = 0,
        bend: bool = True,
        subject: int = ALL_SUBJECTS,
        delay: int = 0,
        first_frame: int = AUTOMATIC_FRAME,
        **reading: Any,
    ) -> io.NodeOutput:
        from ..videoanydoor_core import pipeline
        from ..videoanydoor_core.tracks import from_motion, load, model, resample, to_motion

        if bool(source_width) != bool(source_height):
            raise InputError("Set both `source_width` and `source_height`, or leave both at 0.")
        clip = to_clip(video)
        options = ReadOptions(
            size=(source_width, source_height) if source_width else None,
            fallback_size=clip.size,
            first_frame=None if first_frame == AUTOMATIC_FRAME else first_frame,
            clip_frames=clip.frame_count - min(delay, 0),
            subject=None if subject == ALL_SUBJECTS else subject,
            **reading,
        )
        found = _read(tracks, file, text, options)
        if not isinstance(found.content, model.Tracks):
            pins = from_motion.tracks_from_placements(pipeline.placements(clip, found.content), clip.size)
            return io.NodeOutput(found.content, pins.to_host(), ui=ui.PreviewText(f"{found.format}: {pins.summary()}."))
        with load.blaming(found.format):
            delayed = resample.delay(found.content, delay)
            fitted = load.fit_to_clip(delayed, clip.size, clip.frame_count, timing)
            motion = to_motion.motion_from_tracks(fitted, object_size=object_size, bend=bend)
        notes = f"{found.format}: {found.content.summary()}.", resample.timing_note(delayed, clip.frame_count, timing)
        return io.NodeOutput(motion, fitted.to_host(), ui=ui.PreviewText("\n".join(filter(None, notes))))


class ExportTracks(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="VideoAnydoorExportTracks",
            display_name="Export Tracks",
            category=CATEGORY,
            description="Motion or tracks as the host's types, as text and as a file for other tools.",
            is_output_node=True,
            inputs=[
                Motion.Input("motion", optional=True, tooltip="The motion to export. It needs `video`."),
                io.Tracks.Input("tracks", optional=True, tooltip="Tracks to export, in place of a motion."),
                video_input("The clip, for its length, size and frame rate.", optional=True),
                References.Input(
                    "reference",
                    optional=True,
                    tooltip="Gives the cut-out's exact corners and pins. Without it, an object fills its first box.",
                ),
                io.Combo.Input(
                    "format",
                    list(OUTPUT_FORMATS),
                    default="kjnodes",
                    tooltip="Of the file and of `text`. For WanTrackToVideo choose ati, which has 121 samples.",
                ),
                io.Combo.Input("points", list(MOTION_POINTS), optional=True, tooltip=HELP["points"]),
                _subject_input(),
                io.String.Input(
                    "filename_prefix",
                    default="tracks/VideoAnydoor",
                    optional=True,
                    tooltip="Where in the output folder the file goes. Empty writes no file.",
                ),
            ],
            outputs=[
                io.Tracks.Output("tracks"),
                io.BoundingBox.Output("boxes", tooltip="On each frame, an upright box around each object that shows."),
                io.String.Output("text", tooltip="The file's text. For a format that is not text, KJNodes' string."),
            ],
        )

    @classmethod
    def execute(
        cls,
        format: str,
        motion: Any = None,
        tracks: Any = None,
        video: Any = None,
        reference: Any = None,
        points: str = "auto",
        subject: int = ALL_SUBJECTS,
        filename_prefix: str = "tracks/VideoAnydoor",
    ) -> io.NodeOutput:
        from ..videoanydoor_core import pipeline
        from ..videoanydoor_core.tracks import from_motion, load, model, save
        from ..videoanydoor_core.tracks.formats import boxes

        if (motion is None) == (tracks is None):
            raise InputError("Connect either `motion` or `tracks`.")
        clip = None if video is None else to_clip(video)
        chosen = None if subject == ALL_SUBJECTS else subject
        if motion is None:
            with load.blaming("`tracks`"):
                exported = [replace(model.Tracks.from_host(tracks), size=clip.size if clip else None)] * 3
        elif clip is None:
            raise InputError("A motion has no length of its own. Connect the clip to `video`.")
        else:
            placements = pipeline.placements(clip, motion, reference or ())
            in_file, on_wire = (
                from_motion.telling_points(motion, placements, name, chosen) if points == "auto" else points
                for name in (format, "wan-move")
            )
            kinds = "corners" if format == "boxes" else in_file, on_wire, "corners"
            exported = [from_motion.tracks_from_placements(placements, clip.size, kind) for kind in kinds]
        with load.blaming(f"Cannot export {format}"):
            rate = float(clip.rate) if clip else None
            written, wired, outlines = (replace(load.choose(each, chosen), rate=rate) for each in exported)
            text = save.to_text(written, format) if OUTPUT_FORMATS[format].is_text else save.to_text(wired, "kjnodes")
            saved = _save(written, format, filename_prefix) if filename_prefix.strip() else []
        shown = {"text": [f"{format}: {written.summary()}."], "files": saved}
        return io.NodeOutput(wired.to_host(), boxes.to_host(outlines), text, ui=shown)


def _input_path(name: str) -> Path:
    # A wired value is not checked against the list, and a link may lead anywhere.
    folder = folder_paths.get_input_directory()
    path = Path(folder, name)
    if not folder_paths.is_within_directory(folder, str(path)) or not path.is_file():
        raise InputError(f"{name!r} is not a file in the input folder.")
    return path


def _read(tracks: Any, file: str, text: str | list[str], options: ReadOptions) -> Found:
    from ..videoanydoor_core.tracks.load import read_data, read_file, read_text

    has_text = bool(text.strip() if isinstance(text, str) else text)
    sources = {"`tracks`": tracks is not None, "`file`": file != NO_FILE, "`text`": has_text}
    if len(given := [name for name, is_given in sources.items() if is_given]) != 1:
        raise InputError(f"Give one of `tracks`, `file` and `text`. It has {' and '.join(given) or 'none'}.")
    if file != NO_FILE:
        return read_file(_input_path(file), options)
    if has_text and isinstance(text, str):
        return read_text(text, options, "`text`")
    # Some nodes send a list of strings down a STRING wire.
    return read_data(text if has_text else tracks, options, given[0])


def _save(tracks: Tracks, format_name: str, prefix: str) -> list[ui.SavedResult]:
    from ..videoanydoor_core.tracks.save import to_files, write_files

    output = folder_paths.get_output_directory()
    folder, name, counter, subfolder, _ = folder_paths.get_save_image_path(prefix, output, *(tracks.size or (0, 0)))
    path = Path(folder, f"{name}_{counter:05}_tracks{OUTPUT_FORMATS[format_name].suffix}")
    files = to_files(tracks, format_name, path)
    if not all(folder_paths.is_within_directory(output, str(file)) for file in files):
        raise InputError(f"{prefix!r} leads out of the output folder.")
    write_files(files)
    return [ui.SavedResult(file.name, subfolder, io.FolderType.output) for file in files]


NODES = [ImportTracks, ExportTracks]
