"""What clinical tables call their id columns."""

PATIENT_COLUMNS = (
    *("bcr_patient_barcode", "cases.submitter_id", "case_submitter_id", "patient_id", "patient"),
    *("patient_identifier", "patient_barcode", "submitter_id", "subject_id", "subject", "donor_id"),
    *("donor", "participant_id", "participant", "individual_id", "individual", "case_id"),
)
SAMPLE_COLUMNS = ("sample_id", "sample", "sample_barcode", "sample_name", "geo_accession")
