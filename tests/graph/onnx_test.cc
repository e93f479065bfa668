#include "graph/onnx.h"

#include "base/files.h"
#include "graph/proto.h"
#include "support/graph_builder.h"
#include "support/tensors.h"
#include "support/testing.h"

namespace assay {
namespace {

using testing::ElementsAre;

// Conv, then Relu.
class OnnxFile : public testing::Test {
 protected:
  OnnxFile() {
    GraphBuilder builder(9);
    original_ = builder.Finish({builder.Add("Relu", {builder.Conv(builder.Input({kOpen, 2, 4, 4}), 3)})});
    EXPECT_TRUE(model_.ParseFromString(WriteOnnx(original_)));
  }

  onnx::GraphProto& proto() { return *model_.mutable_graph(); }

  Graph Read() {
    WriteFileAtomically(folder_ / "model/model.onnx", model_.SerializeAsString());
    return ParseModel(ReadModelFiles(folder_ / "model/model.onnx")).graph;
  }

  // Returns what the file must hold.
  std::string MoveWeightsTo(const std::string& location) {
    onnx::TensorProto& weights = *proto().mutable_initializer(0);
    const std::string bytes = "1234" + weights.raw_data();
    weights.clear_raw_data();
    weights.clear_external_data();
    weights.set_data_location(onnx::TensorProto::EXTERNAL);
    for (const auto& [key, value] : {std::pair{"location", location.c_str()}, {"offset", "4"}}) {
      onnx::StringStringEntryProto& entry = *weights.add_external_data();
      entry.set_key(key);
      entry.set_value(value);
    }
    return bytes;
  }

  void ExpectOriginal(const Graph& graph) const {
    ASSERT_THAT(OpsOf(graph), ElementsAre("Conv", "Relu"));
    EXPECT_EQ(graph.Describe(graph.inputs), original_.Describe(original_.inputs));
    EXPECT_EQ(graph.nodes[0].Get<Ints>("pads"), Ints(4, 1));
    for (const size_t operand : {kWeightsOperand, kBiasOperand}) {
      EXPECT_TRUE(IsClose(*graph.ConstantOf(graph.nodes[0].inputs[operand]),
                          *original_.ConstantOf(original_.nodes[0].inputs[operand]), 0));
    }
  }

  TemporaryFolder folder_;
  Graph original_;
  onnx::ModelProto model_;
};

TEST_F(OnnxFile, SurvivesWritingAndReading) { ExpectOriginal(Read()); }

TEST_F(OnnxFile, WeightsListedAsInputsAreConstants) {
  model_.set_ir_version(3);
  for (const onnx::TensorProto& weights : proto().initializer())
    proto().add_input()->set_name(weights.name());
  ExpectOriginal(Read());
}

TEST_F(OnnxFile, NodesOutOfOrderAreSorted) {
  proto().mutable_node()->SwapElements(0, 1);
  ExpectOriginal(Read());
}

TEST_F(OnnxFile, ExternalDataIsReadFromItsOffset) {
  WriteFileAtomically(folder_ / "model/data/weights.bin", MoveWeightsTo("data/weights.bin"));
  ExpectOriginal(Read());
}

TEST_F(OnnxFile, MissingOrShortExternalDataIsNamed) {
  const std::string bytes = MoveWeightsTo("weights.bin");
  EXPECT_ERROR(Read(), "'weights.bin', which is missing");
  WriteFileAtomically(folder_ / "model/weights.bin", bytes.substr(1));
  EXPECT_ERROR(Read(), "'weights.bin' is cut short");
}

TEST_F(OnnxFile, ExternalDataOutsideTheFolderIsRefused) {
  WriteFileAtomically(folder_ / "outside.bin", MoveWeightsTo("../outside.bin"));
  EXPECT_ERROR(Read(), "outside the model's folder");
  MoveWeightsTo(folder_ / "outside.bin");
  EXPECT_ERROR(Read(), "outside the model's folder");
  std::filesystem::create_symlink(folder_ / "outside.bin", folder_ / "model/link.bin");
  MoveWeightsTo("link.bin");
  EXPECT_ERROR(Read(), "outside the model's folder");
}

TEST_F(OnnxFile, ACycleIsRefused) {
  proto().mutable_node(0)->set_input(0, proto().node(1).output(0));
  EXPECT_ERROR(Read(), "depends on a cycle");
}

TEST_F(OnnxFile, AnUndefinedOperandIsNamed) {
  proto().mutable_node(1)->set_input(0, "ghost");
  EXPECT_ERROR(Read(), "'ghost' is neither an input");
}

TEST_F(OnnxFile, WeightsWithTooFewBytesAreRefused) {
  proto().mutable_initializer(0)->mutable_raw_data()->resize(8);
  EXPECT_ERROR(Read(), "takes 216 bytes, but there are 8");
}

TEST_F(OnnxFile, ACutFileOrAnOldOpsetIsRefused) {
  EXPECT_ERROR(ParseModel({model_.SerializeAsString().substr(0, 100)}), "cut short");
  model_.mutable_opset_import(0)->set_version(6);
  EXPECT_ERROR(Read(), "uses opset 6");
}

TEST_F(OnnxFile, AVeryNewOpsetIsLoweredAsFarAsItsOperatorsAllow) {
  EXPECT_EQ(RewriteForOnnxRuntime({model_.SerializeAsString()}), std::nullopt);
  model_.set_ir_version(14);
  model_.mutable_opset_import(0)->set_version(29);
  EXPECT_EQ(Read().opset(), 24);

  onnx::ModelProto rewritten;
  ASSERT_TRUE(rewritten.ParseFromString(RewriteForOnnxRuntime({model_.SerializeAsString()}).value_or("")));
  EXPECT_EQ(rewritten.opset_import(0).version(), 24);

  proto().mutable_node(1)->set_op_type("Identity");  // Opset 25 revised it.
  EXPECT_EQ(Read().opset(), 25);
}

TEST_F(OnnxFile, SpaceToDepthMayStateItsDefaultMode) {
  model_.mutable_opset_import(0)->set_version(29);
  onnx::NodeProto& node = *proto().mutable_node(1);
  node.set_op_type("SpaceToDepth");
  onnx::AttributeProto& size = *node.add_attribute();
  size.set_name("blocksize");
  size.set_type(onnx::AttributeProto::INT);
  size.set_i(2);
  onnx::AttributeProto& mode = *node.add_attribute();
  mode.set_name("mode");
  mode.set_s("DCR");
  EXPECT_FALSE(Read().nodes[1].Has("mode"));
  mode.set_s("CRD");
  EXPECT_ERROR(Read(), "SpaceToDepth with the mode of opset 28");
}

TEST_F(OnnxFile, ANewerOpsetIsRefusedWhereItChangesAnOperator) {
  model_.mutable_opset_import(0)->set_version(29);
  onnx::NodeProto& node = *proto().mutable_node(1);
  node.set_op_type("MeanVarianceNormalization");
  EXPECT_ERROR(Read(), "uses MeanVarianceNormalization as opset 29 defines it");

  node.set_op_type("ScatterND");
  node.add_attribute()->set_name("reduction");
  node.mutable_attribute(0)->set_s("mean");
  EXPECT_ERROR(Read(), "uses ScatterND with the reduction 'mean'");

  model_.mutable_opset_import(0)->set_version(30);
  EXPECT_ERROR(Read(), "uses opset 30; export it with an opset from 7 to 29");
}

TEST(Operands, ThatDoNotFitAreRefusedWithTheirShapes) {
  GraphBuilder builder;
  const ValueId x = builder.Input({1, 2, 4, 4});
  EXPECT_ERROR(builder.Add("Conv", {x, builder.Weights({3, 2, 1, 1}), builder.Weights({4})}),
               "has shape [4], but [3] is needed");
  EXPECT_ERROR(builder.Add("Conv", {x, builder.Weights({3, 5, 1, 1})}),
               "take 5 channels, but its input has 2");
  EXPECT_ERROR(builder.Add("Conv", {x, builder.Weights({3, 2, 5, 5})}), "too small");
  EXPECT_ERROR(builder.Add("Gather", {x, builder.List({1})}),
               "index 1 is out of range for an axis of length 1");
  EXPECT_ERROR(builder.Add("Reshape", {x, builder.List({1, 31})}), "does not fit the shape [1, 31]");
}

TEST(Subgraph, HoldsOnlyItsOwnNodesAndNeedsAllItsInputs) {
  GraphBuilder builder;
  const ValueId x = builder.Input({4});
  const ValueId middle = builder.Add("Relu", {x});
  const Graph graph = builder.Finish({builder.Add("Add", {middle, x})});
  EXPECT_THAT(OpsOf(ExtractSubgraph(graph, {x, middle}, graph.outputs)), ElementsAre("Add"));
  EXPECT_ERROR(ExtractSubgraph(graph, {middle}, graph.outputs), "outside its stage");
}

}  // namespace
}  // namespace assay
