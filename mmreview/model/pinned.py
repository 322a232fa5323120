"""The default models, and the commit of each. A push to their repositories changes no result of ours."""

PHOTO_MODEL = "google/siglip2-base-patch16-224"
TEXT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENGLISH_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
STARS_MODEL = "nlptown/bert-base-multilingual-uncased-sentiment"

REVISIONS: dict[str, str] = {
    PHOTO_MODEL: "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    TEXT_MODEL: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    ENGLISH_MODEL: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    STARS_MODEL: "8f6f4e3a8f70be4b65d3a4a8762b6d781cda240d",
}
