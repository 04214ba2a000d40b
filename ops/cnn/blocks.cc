// Moving pixels between the axes of images.

#include <algorithm>

#include "ops/cnn/window.h"
#include "ops/nn/pad.h"
#include "ops/shape/checks.h"
#include "ops/shape/permute.h"
#include "tapeless/ops/sd_cnn.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

/// The size of an axis, divided exactly.
SDVariable partsOf(V x, int64_t axis, int64_t divisor, std::string_view what) {
  return exactQuotient(x.sd().sizeAt(x, axis), divisor,
                       ShapeError(what, " must be a multiple of ", divisor));
}

SDVariable upsampled(V x, const std::vector<int64_t>& scales, DataFormat format) {
  const SDBase sd = x.sd();
  const SDVariable images = channelsLast(x, format, std::ssize(scales));
  requireWindowNumbers("a scale", scales, 1);
  std::vector<int64_t> added;
  std::vector<SDInteger> split = {sd.sizeAt(images, 0)};
  std::vector<SDInteger> joined = split;
  for (const int64_t scale : scales) {
    const SDVariable size = sd.sizeAt(images, std::ssize(joined));
    split.insert(split.end(), {size, scale});
    joined.emplace_back(size * scale);
    added.push_back(std::ssize(split) - 1);
  }
  split.emplace_back(joined.emplace_back(sd.sizeAt(images, -1)));
  const SDVariable repeated =
      broadcastTo(insertAxes(images, added), Sizes(split).toVariable(x.graph()));
  return inFormat(sd.reshape(repeated, joined), format);
}

/// NHWC images as [N, blocks down, rows of a block, blocks across, columns of a block, C].
SDVariable cutIntoBlocks(V images, int64_t rows, int64_t columns) {
  const SDBase sd = images.sd();
  return sd.reshape(images,
                    {sd.sizeAt(images, 0), partsOf(images, 1, rows, "the height"), rows,
                     partsOf(images, 2, columns, "the width"), columns, sd.sizeAt(images, 3)});
}

SDVariable joinBlocks(V blocks) {
  const SDBase sd = blocks.sd();
  return sd.reshape(blocks, {sd.sizeAt(blocks, 0), sizeOver(blocks, {1, 2}),
                             sizeOver(blocks, {3, 4}), sd.sizeAt(blocks, 5)});
}

void requireBlockLists(const Axes& blocks, const Axes& rows, const Axes& columns) {
  for (const Axes* list : {&blocks, &rows, &columns}) {
    if (list->values.size() != 2) {
      throw ValueError("each list must have two numbers, unlike ", list->values);
    }
    if (std::ranges::min(list->values) < 0) {
      throw ValueError("no number can be negative, as in ", list->values);
    }
  }
  requireWindowNumbers("a block's side", blocks.values, 1);
}

SDVariable cropped(V x, int64_t axis, const Axes& counts) {
  const SDVariable left = x.sd().sizeAt(x, axis) - counts.values[0] - counts.values[1];
  return sliceAxis(x, axis, counts.values[0],
                   requireNonNegative(left, left, ShapeError("the crops exceed the images")));
}

}  // namespace

SDVariable SDCNN::upsampling2dImpl(V x, int64_t scale) const {
  return upsampling2d(x, scale, scale, true);
}

SDVariable SDCNN::upsampling2dImpl(V x, int64_t scaleH, int64_t scaleW, Flag nchw) const {
  return upsampled(x, {scaleH, scaleW}, nchw ? DataFormat::NCHW : DataFormat::NHWC);
}

SDVariable SDCNN::upsampling3dImpl(V x, Flag ncdhw, int64_t scaleD, int64_t scaleH,
                                   int64_t scaleW) const {
  return upsampled(x, {scaleD, scaleH, scaleW}, ncdhw ? DataFormat::NCDHW : DataFormat::NDHWC);
}

SDVariable SDCNN::spaceToDepthImpl(V x, int64_t blockSize, DataFormat dataFormat) const {
  requireWindowNumbers("the block size", {blockSize}, 1);
  const SDBase sd = x.sd();
  const SDVariable blocks = cutIntoBlocks(channelsLast(x, dataFormat, 2), blockSize, blockSize);
  const Sizes joined = {sd.sizeAt(blocks, 0), sd.sizeAt(blocks, 1), sd.sizeAt(blocks, 3),
                        sizeOver(blocks, {2, 4, 5})};
  return inFormat(sd.reshape(permuteAxes(blocks, {0, 1, 3, 2, 4, 5}), joined), dataFormat);
}

SDVariable SDCNN::depthToSpaceImpl(V x, int64_t blockSize, DataFormat dataFormat) const {
  requireWindowNumbers("the block size", {blockSize}, 1);
  const SDBase sd = x.sd();
  const SDVariable images = channelsLast(x, dataFormat, 2);
  const Sizes split = {sd.sizeAt(images, 0),
                       sd.sizeAt(images, 1),
                       sd.sizeAt(images, 2),
                       blockSize,
                       blockSize,
                       partsOf(images, 3, blockSize * blockSize, "the number of channels")};
  return inFormat(joinBlocks(permuteAxes(sd.reshape(images, split), {0, 1, 3, 2, 4, 5})),
                  dataFormat);
}

SDVariable SDCNN::spaceToBatchImpl(V x, const Axes& blocks, const Axes& paddingRows,
                                   const Axes& paddingColumns) const {
  requireBlockLists(blocks, paddingRows, paddingColumns);
  const SDBase sd = x.sd();
  const PadAmounts padding = {{0, 0},
                              {paddingRows.values[0], paddingRows.values[1]},
                              {paddingColumns.values[0], paddingColumns.values[1]},
                              {0, 0}};
  const SDVariable padded = paddedWith(requireRank(x, 4), padding, sd.zero(x.dataType(), {}));
  const SDVariable cut = cutIntoBlocks(padded, blocks.values[0], blocks.values[1]);
  return sd.reshape(
      permuteAxes(cut, {2, 4, 0, 1, 3, 5}),
      {sizeOver(cut, {0, 2, 4}), sd.sizeAt(cut, 1), sd.sizeAt(cut, 3), sd.sizeAt(cut, 5)});
}

SDVariable SDCNN::batchToSpaceImpl(V x, const Axes& blocks, const Axes& cropRows,
                                   const Axes& cropColumns) const {
  requireBlockLists(blocks, cropRows, cropColumns);
  const SDBase sd = x.sd();
  const SDVariable images = channelsLast(x, DataFormat::NHWC, 2);
  const SDVariable examples =
      partsOf(images, 0, blocks.values[0] * blocks.values[1], "the batch size");
  const SDVariable cut = sd.reshape(images, {blocks.values[0], blocks.values[1], examples,
                                             sd.sizeAt(x, 1), sd.sizeAt(x, 2), sd.sizeAt(x, 3)});
  return cropped(cropped(joinBlocks(permuteAxes(cut, {2, 3, 0, 4, 1, 5})), 1, cropRows), 2,
                 cropColumns);
}

}  // namespace tapeless
