// Prints a picture's five likeliest classes: classify MODEL.om PICTURE.rgb
// The picture is raw RGB bytes, of the size that the model's AIPP takes.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <numeric>
#include <vector>

#include "acl/acl.h"

static void check(aclError code) {
    if (code == ACL_SUCCESS) return;
    const char *message = aclGetRecentErrMsg();
    std::fprintf(stderr, "error %d: %s\n", code, message ? message : "");
    std::exit(1);
}

// A dataset of one buffer on the device.
struct Tensor {
    void *data = nullptr;
    aclDataBuffer *buffer;
    aclmdlDataset *dataset = aclmdlCreateDataset();

    explicit Tensor(size_t size) {
        check(aclrtMalloc(&data, size, ACL_MEM_MALLOC_HUGE_FIRST));
        buffer = aclCreateDataBuffer(data, size);
        check(aclmdlAddDatasetBuffer(dataset, buffer));
    }
    Tensor(const Tensor &) = delete;
    ~Tensor() {
        check(aclmdlDestroyDataset(dataset));
        check(aclDestroyDataBuffer(buffer));
        check(aclrtFree(data));
    }
};

static std::vector<char> read_picture(const char *path, size_t size) {
    std::vector<char> pixels(size);
    std::ifstream file(path, std::ios::binary);
    if (!file.read(pixels.data(), size) || file.peek() != EOF) {
        std::fprintf(stderr, "%s must be a file of %zu bytes of RGB\n", path, size);
        std::exit(1);
    }
    return pixels;
}

static std::vector<float> infer(uint32_t model, const aclmdlDesc *desc, const char *picture) {
    size_t input_size = aclmdlGetInputSizeByIndex(desc, 0);
    size_t output_size = aclmdlGetOutputSizeByIndex(desc, 0);
    std::vector<char> pixels = read_picture(picture, input_size);
    std::vector<float> scores(output_size / sizeof(float));
    Tensor input(input_size), output(output_size);
    check(
        aclrtMemcpy(input.data, input_size, pixels.data(), input_size, ACL_MEMCPY_HOST_TO_DEVICE));
    check(aclmdlExecute(model, input.dataset, output.dataset));
    check(aclrtMemcpy(scores.data(), output_size, output.data, output_size,
                      ACL_MEMCPY_DEVICE_TO_HOST));
    return scores;
}

static void print_best(const std::vector<float> &scores) {
    std::vector<size_t> classes(scores.size());
    std::iota(classes.begin(), classes.end(), 0);
    std::stable_sort(classes.begin(), classes.end(),
                     [&](size_t a, size_t b) { return scores[a] > scores[b]; });
    double best = scores[classes[0]], total = 0;
    for (float score : scores) total += std::exp(score - best);
    for (size_t i = 0; i < 5 && i < classes.size(); i++)
        std::printf("class %zu: %.4f\n", classes[i], std::exp(scores[classes[i]] - best) / total);
}

int main(int count, char **words) {
    if (count != 3) return std::fprintf(stderr, "usage: classify MODEL.om PICTURE.rgb\n"), 2;
    check(aclInit(nullptr));
    check(aclrtSetDevice(0));
    uint32_t model;
    check(aclmdlLoadFromFile(words[1], &model));
    aclmdlDesc *desc = aclmdlCreateDesc();
    check(aclmdlGetDesc(desc, model));

    print_best(infer(model, desc, words[2]));

    check(aclmdlDestroyDesc(desc));
    check(aclmdlUnload(model));
    check(aclrtResetDevice(0));
    check(aclFinalize());
}
