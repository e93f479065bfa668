pkg_check_modules(pictures REQUIRED IMPORTED_TARGET GLOBAL libjpeg libpng libwebp libwebpdemux libexif)
find_package(TIFF REQUIRED GLOBAL)
find_package(GIF REQUIRED GLOBAL)
find_package(Freetype REQUIRED GLOBAL)
find_file(ASSAY_FONT NAMES DejaVuSansMono.ttf DejaVuSans.ttf REQUIRED
          PATH_SUFFIXES fonts share/fonts/truetype/dejavu DOC "The font that labels are drawn in")

assay_layer(media LAYERS base LIBRARIES PkgConfig::pictures TIFF::TIFF GIF::GIF Freetype::Freetype)
set_source_files_properties(font_file.cc PROPERTIES COMPILE_DEFINITIONS ASSAY_FONT="${ASSAY_FONT}"
                                                    OBJECT_DEPENDS ${ASSAY_FONT})
