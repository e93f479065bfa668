// Every task: its name in recipes, and the function in its folder that returns its TaskParts. A task's place in
// this list is its value in the public enum Task, so add new ones at the end.
ASSAY_TASK("tensor", TensorTask)
ASSAY_TASK("classify", ClassifyTask)
ASSAY_TASK("detect", DetectTask)
ASSAY_TASK("segment", SegmentTask)
ASSAY_TASK("policy", PolicyTask)
ASSAY_TASK("instances", InstancesTask)
ASSAY_TASK("pose", PoseTask)
ASSAY_TASK("obb", ObbTask)
ASSAY_TASK("depth", DepthTask)
ASSAY_TASK("embed", EmbedTask)
