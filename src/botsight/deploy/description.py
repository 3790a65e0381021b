"""What an exported model says of itself. In the ONNX file, each field is a metadata entry that holds JSON."""

from pydantic import BaseModel

from botsight.camera import Camera

FORMAT = 1


class Description(BaseModel):
    """`provenance` is the ID in `models/provenance.json`, and `weights` the SHA-256 of `models/best.pt`."""

    format: int = FORMAT
    provenance: str
    weights: str
    names: list[str]
    camera: Camera
    threshold: float
    nms_iou: float
    preprocessing: str
    license: str = "AGPL-3.0 (https://ultralytics.com/license)"


def preprocessing(camera: Camera) -> str:
    return (
        f"Give `frame` the camera's picture as uint8 {'gray' if camera.gray else 'BGR'} of shape {camera.shape}. "
        "Shrink a larger one by area averaging, unstretched, and centre it on gray 114. The graph pads, scales to "
        "0..1 and suppresses overlaps. Each row of `detections` is x1, y1, x2, y2, score, class, in the frame's pixels."
    )
