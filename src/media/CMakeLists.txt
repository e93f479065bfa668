pkg_check_modules(pictures REQUIRED IMPORTED_TARGET GLOBAL libjpeg libturbojpeg libpng libwebp libwebpdemux)
find_package(TIFF REQUIRED GLOBAL)
find_package(GIF REQUIRED GLOBAL)
find_package(Freetype REQUIRED GLOBAL)
# Despite its name, the environment's font-ttf-dejavu-sans-mono holds only the proportional face.
set(ASSAY_LABEL_FONT ${ASSAY_HEADERS}/fonts/DejaVuSans.ttf)

assay_layer(media LAYERS base LIBRARIES PkgConfig::pictures libexif::exif TIFF::TIFF GIF::GIF Freetype::Freetype)
set_source_files_properties(font_file.cc PROPERTIES COMPILE_DEFINITIONS ASSAY_FONT="${ASSAY_LABEL_FONT}"
                                                    OBJECT_DEPENDS ${ASSAY_LABEL_FONT})
